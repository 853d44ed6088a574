from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("harness")

from harness import Server, unique  # noqa: E402


def _starter(tmp_path_factory):
    with ExitStack() as stack:

        def start(*arguments, **options):
            server = Server(tmp_path_factory.mktemp("server"), *arguments, **options)
            stack.callback(server.stop)
            return server.start()

        yield start


@pytest.fixture
def start_server(tmp_path_factory):
    """Starts servers for one test: start_server("--no-throttle", durable=True)."""
    yield from _starter(tmp_path_factory)


@pytest.fixture(scope="module")
def start_module_server(tmp_path_factory):
    """The same, for fixtures that last as long as a module."""
    yield from _starter(tmp_path_factory)


@pytest.fixture(scope="module")
def server(start_module_server):
    """In memory and unthrottled. A module's tests share it, so they use names of their own."""
    return start_module_server("--no-throttle")


@pytest.fixture(scope="module")
def rest(server):
    return server.rest


@pytest.fixture(scope="module")
def client(server):
    with server.client() as sdk:
        yield sdk


@pytest.fixture
def database(client):
    return client.create_database(unique("db"))
