"""What the tests of the runtime and of the commands share."""

import logging
import socket
import time
from dataclasses import dataclass

import pytest
from pyarrow import fs

BUCKET = "trials"
# Without these, the AWS library would ask the cloud's metadata address for keys and a region.
STORE_VARIABLES = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, patience_s=600, every_s=0.05):
    """The condition's first true value."""
    deadline_s = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "the condition never came true"
        time.sleep(every_s)
    return value


@dataclass(frozen=True)
class Store:
    port: int

    def uri(self, path=""):
        options = f"scheme=http&endpoint_override=127.0.0.1:{self.port}&region=us-east-1"
        return f"s3://{BUCKET}/{path}?{options}"

    def files(self, folder=""):
        system, path = fs.FileSystem.from_uri(self.uri(folder))
        found = system.get_file_info(fs.FileSelector(path, allow_not_found=True, recursive=True))
        return [entry.path.removeprefix(f"{path}/") for entry in found if entry.is_file]


@pytest.fixture(scope="session")
def store():
    """An S3 server on loopback, with one bucket."""
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with pytest.MonkeyPatch.context() as patch:
        for variable, value in STORE_VARIABLES.items():
            patch.setenv(variable, value)
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        store = Store(server.get_host_and_port()[1])
        system, bucket = fs.FileSystem.from_uri(f"{store.uri()}&allow_bucket_creation=true")
        system.create_dir(bucket)
        yield store
        server.stop()
