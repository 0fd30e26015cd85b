"""Who can connect to a local cluster."""

import asyncio
import ssl
from pathlib import Path

import psutil
import pytest
from distributed import Security
from distributed.core import rpc


def identity(address, timeout=1, **connection_args):
    async def ask():
        async with rpc(address, connection_args=connection_args, timeout=timeout) as server:
            return await server.identity()

    return asyncio.run(ask())


def trusting_anyone(context):
    """Leave it to the server to refuse."""
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


@pytest.mark.parametrize("role", ["Scheduler", "Worker"])
def test_only_the_clusters_own_certificate_is_accepted(client, role):
    address = client.scheduler.address if role == "Scheduler" else min(client.nthreads())
    assert address.startswith("tls://127.0.0.1:")
    another = Security.temporary().get_connection_args("client")["ssl_context"]
    for context in (ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), another):
        with pytest.raises(OSError, match=r"connect|comm was established"):
            identity(address, ssl_context=trusting_anyone(context))
    with pytest.raises(OSError, match=r"connect|comm was established"):
        identity(address.replace("tls://", "tcp://"))
    own = trusting_anyone(client.security.get_connection_args("client")["ssl_context"])
    assert identity(address, timeout=30, ssl_context=own)["type"] == role


def test_the_key_is_in_no_command_line_environment_or_scratch_file(client):
    secret = client.security.tls_worker_key.splitlines()[5]
    workers = [child for child in psutil.Process().children() if "wordvane.backends.cluster.local" in child.cmdline()]
    assert len(workers) >= 3
    for worker in workers:
        assert secret not in str([worker.cmdline(), worker.environ()])
        files = [path for path in Path(worker.cmdline()[-1]).rglob("*") if path.is_file()]
        assert not any(secret.encode() in path.read_bytes() for path in files)
