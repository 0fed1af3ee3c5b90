"""The teacher's pages. They show neither the rules nor the number of rounds, so they can be projected."""

import os
import secrets
import shlex

import segno
from game import rounds
from otree.common import AUTH_COOKIE_NAME, AUTH_COOKIE_VALUE
from otree.views.cbv import AdminView
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from storage import GAME_DIRECTORY, find_session, format_decisions

_PASSWORD_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"  # Without the look-alikes i, l, o, 0 and 1.
PASSWORD = "-".join("".join(secrets.choice(_PASSWORD_ALPHABET) for _ in range(4)) for _ in range(4))
PROGRAM = "./run" if os.environ.get("COOPDDM_ROOT") else "coopddm"  # ./run sets that variable.
REPORT_COMMAND = f"{PROGRAM} classroom {shlex.quote(str(GAME_DIRECTORY))} --report"


class Login(AdminView):
    def get_template_name(self) -> str:
        return "Login.html"

    def vars_for_template(self) -> dict:
        return {"has_failed": self.request.method == "POST"}

    def post(self, request: Request) -> Response:
        if not secrets.compare_digest(
            self.get_post_data().get("password", "").strip().encode(), PASSWORD.encode()
        ):
            return self.get(request)
        request.session[AUTH_COOKIE_NAME] = AUTH_COOKIE_VALUE
        return RedirectResponse("/teacher", status_code=303)


class TeacherView(AdminView):
    _requires_login = True


class Dashboard(TeacherView):
    def get_template_name(self) -> str:
        return "Dashboard.html"

    def vars_for_template(self) -> dict:
        session = find_session()
        join_url = self.request.url_for("SessionWideLink", anonymous_code=session._anonymous_code)
        return {
            "join_url": join_url,
            "qr_code": segno.make_qr(join_url).svg_data_uri(light="white"),
            "report_command": REPORT_COMMAND,
            "session_code": session.code,
        }

    def post(self, request: Request) -> Response:
        actions = {"start": rounds.start_game, "end": rounds.end_game}
        if (action := self.get_post_data().get("action")) not in actions:
            return Response(f"action must be one of {list(actions)}.", status_code=400)
        actions[action](find_session())
        return RedirectResponse("/teacher", status_code=303)


class Progress(TeacherView):
    def get(self, request: Request) -> Response:
        return JSONResponse(rounds.summarize_progress(find_session()))


class Decisions(TeacherView):
    def get(self, request: Request) -> Response:
        headers = {"Content-Disposition": "attachment"}
        return Response(format_decisions(find_session()), headers=headers, media_type="text/csv")
