import logging
import os
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings: cwru/, uestc/, hit/ and formats/."""
    if not os.environ.get("BDX_TEST_DATA"):
        pytest.skip("BDX_TEST_DATA does not name a folder of real recordings")
    return Path(os.environ["BDX_TEST_DATA"])


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """A real S3 server (moto) on loopback. While it runs, this process and its children know no other endpoint."""
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    absent = str(tmp_path_factory.mktemp("aws") / "absent")
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": absent,
        "AWS_SHARED_CREDENTIALS_FILE": absent,
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_S3"))]:
            patch.delenv(name)
        for name, value in environment.items():
            patch.setenv(name, value)
        yield environment["AWS_ENDPOINT_URL"]
    server.stop()


@pytest.fixture
def s3(s3_server):
    """The URL of an empty bucket, as in s3://bucket."""
    import fsspec

    system, bucket = fsspec.filesystem("s3", use_listings_cache=False), f"test-{uuid.uuid4().hex}"
    system.mkdir(bucket)
    yield f"s3://{bucket}"
    system.rm(bucket, recursive=True)


@pytest.fixture(scope="session")
def scheduler(s3_server):
    """The address of a real scheduler on loopback. Its two worker processes reach `s3`, and return when killed."""
    from distributed import LocalCluster

    addresses = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    shape = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": 0, "silence_logs": logging.CRITICAL}
    with LocalCluster(host="127.0.0.1", scheduler_kwargs={"dashboard": False}, **addresses, **shape) as cluster:
        yield cluster.scheduler_address
