"""A real PostgreSQL server, from `ENGRAIN_TEST_POSTGRES`."""

import os
import uuid
from urllib.parse import urlsplit

import psycopg
import pytest


def run(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


@pytest.fixture(scope="session")
def postgres_database():
    server = os.environ.get("ENGRAIN_TEST_POSTGRES")
    if not server:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("ENGRAIN_TEST_POSTGRES names no server.")
    name = f"engrain_test_{uuid.uuid4().hex}"
    run(server, f"CREATE DATABASE {name}")
    yield urlsplit(server)._replace(path=f"/{name}").geturl()
    run(server, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgres_url(postgres_database):
    """The address of a database with no Engrain store in it."""
    run(postgres_database, "DROP SCHEMA IF EXISTS engrain CASCADE")
    return postgres_database
