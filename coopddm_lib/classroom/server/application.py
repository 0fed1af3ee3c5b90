"""The ASGI application: oTree's, restricted to the routes that the game uses, plus the round timer."""

import asyncio
import logging
import os
import signal
import socket
from ipaddress import ip_address

import segno
import teacher
import uvicorn
from game import rounds
from game.pages import page_sequence
from otree.asgi import app
from otree.database import session_scope
from otree.middleware import lock2 as database_lock
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send
from storage import DECISIONS_PATH, GAME_DIRECTORY, find_session, open_session, save_decisions

TIMER_INTERVAL = 0.5  # seconds
MAX_BODY_BYTES = 10_000
# oTree's other routes include those that delete sessions, create them, and make participants skip pages.
OTREE_ROUTES = {
    "SessionWideLink",
    "InitializeParticipant",
    "LiveConsumer",
    "DetectAutoAdvance",
    "ExportWideLogin",
    "Favicon",
    "static",
    *(page.url_name() for page in page_sequence),
}

app.router.routes = [
    *(route for route in app.routes if route.name in OTREE_ROUTES),
    Route("/", lambda request: RedirectResponse("/teacher")),
    Route("/login", teacher.Login),
    Route("/teacher", teacher.Dashboard),
    Route("/teacher/progress", teacher.Progress),
    Route("/teacher/decisions.csv", teacher.Decisions),
]


class Server(uvicorn.Server):
    def install_signal_handlers(self) -> None:
        """Exit at once: all acknowledged data are committed, and uvicorn 0.13 would wait for open pages to close."""
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(signal_number, os._exit, 0)


async def handle_connection(scope: Scope, receive: Receive, send: Send) -> None:
    """Call ``app`` once a request's body has arrived.

    oTree reads the body while holding its global lock, so a phone that lost its connection during a POST would
    block every other student.
    """
    if scope["type"] != "http":
        return await app(scope, receive, send)
    body = b""
    try:
        async for chunk in Request(scope, receive).stream():
            if len(body := body + chunk) > MAX_BODY_BYTES:
                response = PlainTextResponse(f"The request exceeds {MAX_BODY_BYTES} bytes.", 413)
                return await response(scope, receive, send)
    except ClientDisconnect:
        return None
    pending_messages = [{"type": "http.request", "body": body}]

    async def receive_buffered() -> Message:
        return pending_messages.pop() if pending_messages else await receive()

    return await app(scope, receive_buffered, send)


async def run_timer() -> None:
    """Close each round whose deadlines have passed, and save the decisions when the game has finished."""
    while True:
        async with database_lock:
            with session_scope():
                session = find_session()
                rounds.advance_game(session)
                if rounds.get_current_round(session) is None:
                    save_decisions(session)
                    break
        await asyncio.sleep(TIMER_INTERVAL)
    print(f"The game has finished, and its data are in {DECISIONS_PATH}")
    print(f"Write its report with: {teacher.REPORT_COMMAND}")
    print(f"For another game, press Ctrl+C and name a new directory: {teacher.PROGRAM} classroom class-2")


async def serve_game(listener: socket.socket) -> None:
    """Serve on ``listener`` until SIGINT or SIGTERM."""
    host, port = listener.getsockname()
    with session_scope():
        session = open_session()
        rounds.extend_deadlines(session)
        join_url = f"http://{host}:{port}/join/{session._anonymous_code}"
        progress = rounds.summarize_progress(session)
    segno.make_qr(join_url).terminal(compact=True)
    print(f"Students join at: {join_url}")
    print(f"Teacher's page:   http://{host}:{port}/teacher")
    print(f"Password:         {teacher.PASSWORD}  (shown once; each start makes a new one)")
    print(f"Game directory:   {GAME_DIRECTORY}")
    if progress["joined"]:
        print(f"Resuming its game. Joined: {progress['joined']}. Rounds played: {progress['completed']}.")
    if ip_address(host).is_loopback:
        print("Only this machine can connect. For phones, press Ctrl+C and add --lan.")

    # websockets logs a traceback whenever a phone disappears during the closing handshake.
    logging.getLogger("websockets.server").disabled = True
    config = uvicorn.Config(handle_connection, ws="websockets", log_level="warning", log_config=None)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(run_timer())
        tasks.create_task(Server(config).serve(sockets=[listener]))
