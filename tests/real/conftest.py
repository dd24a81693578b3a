"""The consoles that tests share. A test that asks for `store` or `console` runs once on each store."""

from collections.abc import Iterator

import pytest

from console import ClickHouse, Client, Console


@pytest.fixture(scope="session")
def clickhouse(tmp_path_factory: pytest.TempPathFactory) -> Iterator[ClickHouse]:
    with ClickHouse(tmp_path_factory.mktemp("clickhouse")) as server:
        yield server


@pytest.fixture(scope="session", params=["sqlite", "clickhouse"])
def store_name(request: pytest.FixtureRequest) -> str:
    return request.param


def new_store(name: str, request: pytest.FixtureRequest) -> str:
    return request.getfixturevalue(name).config() if name == "clickhouse" else ""


@pytest.fixture
def store(store_name: str, request: pytest.FixtureRequest) -> str:
    """The config of an empty store."""
    return new_store(store_name, request)


@pytest.fixture(scope="session")
def console(
    store_name: str, request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Console]:
    with Console(tmp_path_factory.mktemp(store_name), new_store(store_name, request)) as running:
        yield running


@pytest.fixture
def client(console: Console) -> Client:
    """With the key of a new workspace."""
    return console.client()
