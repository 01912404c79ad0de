"""`submit`: send the code and the resolved config through Ray's Jobs API, and follow the job."""

import logging
import os
import secrets
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast
from unittest.mock import patch
from urllib.parse import urlsplit

from ray.exceptions import AuthenticationError
from ray.job_submission import JobDetails, JobStatus, JobSubmissionClient

from ...tasks.errors import InputError, RunError
from ..executors.ray import Ray
from ..needs import needs_of
from ..progress import Progress
from . import session, shipping
from .job import ORDER, RESULTS_FOLLOW, Order

_POLL_SECONDS = 1
_PATIENCE_SECONDS = 60
_NOT_FOUND = 127


@dataclass(frozen=True)
class Job:
    id: str
    address: str
    out: str

    def commands(self) -> str:
        """How to follow and stop it."""
        where = f"--address {shlex.quote(self.address)} {self.id}"
        return (
            f"  follow it:  ray job logs --follow {where}\n"
            f"  progress:   matesweep status {shlex.quote(self.out)}\n"
            f"  stop it:    ray job stop {where}"
        )

    def left(self, event: str, fate: str) -> RunError:
        """For when this process stops short of the job's end."""
        return RunError(f"{event}. Job {self.id} {fate}.\n{self.commands()}")

    def wait(self) -> None:
        """Show the job's progress and results as a run here would, and raise if it fails."""
        try:
            details, message = self._follow()
        except KeyboardInterrupt:
            raise self.left("no longer following", "goes on running") from None
        if details.status == JobStatus.STOPPED:
            raise RunError(f"job {self.id} was stopped. Finished work is kept: submit again to resume.")
        if details.driver_exit_code == _NOT_FOUND:
            raise InputError("the head node has no such Python; set executor.python to the one that runs Ray")
        if details.status == JobStatus.FAILED:
            cause = str(details.message).partition(", last available logs")[0]
            kind = InputError if message and details.driver_exit_code == 2 else RunError
            raise kind(message or f"job {self.id} failed: {cause}")

    def _follow(self) -> tuple[JobDetails, str]:
        """The ended job, and the message of its error if it left one."""
        client, shown, stream, error = _client(self.address), 0, sys.stderr, ""
        while True:
            details, log = self._polled(client)
            ended = details.status.is_terminal()
            fresh = log[shown : None if ended else log.rfind("\n") + 1]
            shown += len(fresh)
            for line in fresh.splitlines(keepends=True):
                if line == f"{RESULTS_FOLLOW}\n":
                    stream = sys.stdout
                elif error or line.startswith("matesweep: "):
                    error += line
                else:
                    print(line, end="", file=stream, flush=True)
            if ended:
                return details, error.removeprefix("matesweep: ").strip()
            time.sleep(_POLL_SECONDS)

    def _polled(self, client: JobSubmissionClient) -> tuple[JobDetails, str]:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return client.get_job_info(self.id), client.get_job_logs(self.id)
            except OSError, RuntimeError:
                if time.monotonic() > deadline:
                    raise self.left(f"lost contact with {self.address}", "may go on running") from None
                time.sleep(_POLL_SECONDS)


def send(address: str, order: Order, progress: Progress) -> Job:
    configs = order.configs
    executor = cast(Ray, configs[0].executor)
    job = Job(f"matesweep-{secrets.token_hex(6)}", _url(address), order.out)
    with shipping.parcel([needs_of(config) for config in configs]) as parcel, _interruptible(job):
        client = _client(job.address)
        (parcel.home / ORDER).write_text(order.as_json())
        progress.note(f"Sending {', '.join(['matesweep', 'the config', *parcel.users])} to {job.address}.")
        try:
            client.submit_job(
                submission_id=job.id,
                entrypoint=f"{shlex.quote(executor.python)} -m matesweep.runner.cluster.job",
                runtime_env=parcel.runtime_env | {"env_vars": {shipping.JOB: job.id}},
            )
        except (OSError, RuntimeError) as error:
            raise RunError(f"{job.address} did not take the job: {error}") from None
    return job


@contextmanager
def _interruptible(job: Job) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise job.left("interrupted while sending", "runs if the cluster got all of it") from None


def _url(address: str) -> str:
    url = (address if "://" in address else f"http://{address}").rstrip("/")
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise InputError(f"--address {address} should be the URL of Ray's dashboard, like http://localhost:8265")


def _client(url: str) -> JobSubmissionClient:
    for name in "ray.dashboard.modules.dashboard_sdk", "ray._private.runtime_env.packaging":
        logging.getLogger(name).setLevel(logging.WARNING)
    session.read_environment()
    try:
        # Ray would let either of these variables overrule the address.
        with patch.dict(os.environ, RAY_ADDRESS="", RAY_API_SERVER_ADDRESS=""):
            client = JobSubmissionClient(url)
        client.list_jobs()
    except AuthenticationError as error:
        raise InputError(f"cannot sign in to {url}: {error}") from None
    except OSError, RuntimeError, ValueError, KeyError:
        raise InputError(f"no Ray dashboard answers at {url}") from None
    return client
