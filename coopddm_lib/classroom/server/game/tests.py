"""oTree's bots, which are simulated students. ``otree test`` runs them, in a new game's ``server`` directory only.

Round 1 starts with a network outage. Seat 1 times out in rounds 2 to 4, seat 2 is disconnected from round 3, and the
last seat arrives during round 2.
"""

import asyncio
from collections.abc import Callable
from random import Random
from unittest.mock import patch

from otree.api import Bot, Submission, SubmissionMustFail, expect

from . import rounds
from .models import Group, Player
from .pages import QUIZ_BLACK_COUNT, QUIZ_RED_COUNT, Instructions, Play

TIMEOUT_SEAT, DROPOUT_SEAT = 1, 2


class PlayerBot(Bot):
    def play_round(self) -> object:
        if self.round_number == 1:
            player = self.player
            answers = {
                "red_answer": QUIZ_RED_COUNT * player.R + QUIZ_BLACK_COUNT * player.S,
                "black_answer": QUIZ_RED_COUNT * player.T + QUIZ_BLACK_COUNT * player.P,
            }
            wrong_answers = answers | {"red_answer": answers["red_answer"] + 1}
            yield SubmissionMustFail(Instructions, wrong_answers, error_fields=["red_answer"])
            yield Instructions, answers
            yield Submission(Play, check_html=False)


def call_live_method(method: Callable, group: Group, **_: object) -> None:
    """oTree's hook: play every round through the live method of ``Play``."""
    session, rng = group.session, Random(0)
    if rounds.get_current_round(session) is None:
        return

    def send_message(seat: int, **message: object) -> dict:
        async def receive_reply() -> dict:
            [reply] = [reply async for reply in method(seat, message)]
            return reply[seat]

        return asyncio.run(receive_reply())

    def advance_after_display_timeout() -> None:
        with patch.object(rounds, "time", return_value=rounds.time() + rounds.DISPLAY_TIMEOUT):
            rounds.advance_game(session)

    *seats, late_seat = range(1, session.num_participants + 1)
    late_participant = Player.objects_get(group=group, id_in_group=late_seat).participant
    late_participant.status = ""
    expect(send_message(1)["name"], "lobby")
    rounds.start_game(session)
    while subsession := rounds.get_current_round(session):
        round_number = subsession.round_number
        if round_number == 1:
            advance_after_display_timeout()
            expect(subsession.status, "open")
        if round_number == 2:
            expect(send_message(late_seat, rejoin=True)["name"], "unassigned")
        if round_number == 3:
            seats = [*(seat for seat in seats if seat != DROPOUT_SEAT), late_seat]
        if round_number == 5:
            expect(send_message(TIMEOUT_SEAT)["name"], "away")
            seats.remove(TIMEOUT_SEAT)
        for seat in seats:
            screen = send_message(seat, round=round_number)
            expect((screen["name"], screen["round"]), ("decision", round_number))
            is_timeout = seat == TIMEOUT_SEAT and round_number > 1
            cooperate = None if is_timeout else rng.random() < 0.5
            send_message(seat, round=round_number, cooperate=cooperate, rt_ms=rng.randint(400, 1000))
            send_message(
                seat, round=round_number, cooperate=True, rt_ms=1
            )  # A second outcome must be ignored.
        if round_number == 3:
            expect(subsession.status, "open")
            advance_after_display_timeout()
            expect(
                send_message(DROPOUT_SEAT, round=3, cooperate=True, rt_ms=1)["name"],
                "in",
                ("away", "finished"),
            )
    expect(send_message(1)["name"], "finished")
