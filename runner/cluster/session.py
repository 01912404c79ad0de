"""Connecting this process to Ray: to one of its own, or to a cluster."""

import logging
import os
import secrets
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory, gettempdir
from typing import Any
from unittest.mock import patch

import ray
from ray._private import ray_constants
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]
from ray.exceptions import AuthenticationError
from ray.job_config import JobConfig

from ...tasks.errors import InputError
from ...tasks.threads import cores as usable_cores
from ..executors import Needs
from . import shipping

_OBJECT_STORE = 2**27
"""It holds only the descriptions of the tasks in flight."""
_LONGEST_TEMP = 20
"""Ray's sockets are below its folder, and a socket's path has about a hundred characters at most."""


@contextmanager
def private(cores: int | None, needs: Needs) -> Iterator[None]:
    """A Ray that listens on loopback only, takes only this process's token, and contacts nothing."""
    shipping.modules_of(needs.names)
    environment = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Despite its name, it keeps any system on loopback.
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    temp = gettempdir() if len(gettempdir()) <= _LONGEST_TEMP else "/tmp"
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory("", "ray-", temp, ignore_cleanup_errors=True))
        stack.callback(read_environment)
        stack.enter_context(patch.dict(os.environ, environment))
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        # The dashboard's process starts even when it is turned off, and asks cloud metadata addresses.
        stack.enter_context(patch.object(Node, "start_api_server"))
        with _connected(
            address="local",
            num_cpus=cores or usable_cores(),
            resources={"TPU": 0},  # Detecting one asks a metadata address too.
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE,
            _temp_dir=folder,
            # Workers import what this process would, and not first what lies in the current folder.
            job_config=JobConfig(_py_driver_sys_path=[os.path.abspath(each) for each in sys.path]),
        ):
            yield


@contextmanager
def joined(address: str, needs: Needs) -> Iterator[None]:
    """This process as a driver of a cluster, whose workers get its code."""
    with ExitStack() as stack:
        if shipping.in_job():
            runtime_env = None
        else:
            _refuse_silent(address)
            runtime_env = stack.enter_context(shipping.parcel([needs])).runtime_env
        try:
            stack.enter_context(_connected(address=address, runtime_env=runtime_env))
        except AuthenticationError as error:
            raise InputError(f"executor.address={address}: {error}") from None
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise InputError(
                f"executor.address={address}: {error.__cause__ or error} "
                "(A driver runs on a node of the cluster. From elsewhere, use `matesweep submit`.)"
            ) from None
        yield


def _refuse_silent(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    if address != "auto":
        host, _, port = address.rpartition(":")
        try:
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        except (OSError, OverflowError) as error:
            raise InputError(f"executor.address={address}: no Ray answers there ({error})") from None


@contextmanager
def _connected(**options: Any) -> Iterator[None]:
    if ray.is_initialized():
        raise InputError("this process is already connected to Ray; call ray.shutdown() first")
    read_environment()
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        # Under `uv run`, Ray would upload the whole current folder.
        with patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False):
            ray.init(logging_level=logging.ERROR, **options)
        yield
    finally:
        ray.shutdown()
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)


def read_environment() -> None:
    """Ray keeps the first settings and token that it reads, and a process may connect more than once."""
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()
