import pytest
from support.clinic import clinic, schema


@pytest.fixture
def synth(cli):
    clinic().to_csv("data.csv", index=False)
    schema().save("schema.json")
    command = ("synth", "data.csv", "--generator", "privbayes", "--epsilon", "2")
    return lambda *more: cli(*command, "--schema", "schema.json", *more)
