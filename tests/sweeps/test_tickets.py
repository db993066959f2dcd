"""Finding a local job's process again."""

import os
import socket

import psutil
import pytest

from treebench.sweeps.execution.tickets import Ticket, look_up


@pytest.mark.parametrize(
    ("is_renamed", "delay_s", "is_alive"),
    [(False, 1, True), (True, 1, True), (False, 600, False), (True, -600, False)],
)
def test_a_job_is_known_by_its_start_even_if_the_host_is_renamed(is_renamed, delay_s, is_alive):
    host = "laptop-on-another-network" if is_renamed else socket.gethostname()
    submitted = psutil.Process().create_time() - delay_s
    ticket = Ticket("job", 0, host, submitted, "logs/%j", id=str(os.getpid()))
    assert look_up([ticket])[ticket].alive == is_alive
