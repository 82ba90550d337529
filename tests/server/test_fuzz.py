"""Schemathesis against every operation. ENGRAIN_TEST_FUZZ sets the examples for each, for a longer run."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from engrain.server.access import Policy
from engrain.server.app import create_app

ADMIN = "an-admin-token-of-some-length"
EXAMPLES = int(os.environ.get("ENGRAIN_TEST_FUZZ", "4"))


@pytest.mark.filterwarnings("ignore::hypothesis.errors.HypothesisWarning")
def test_no_request_is_a_server_error(local, listening):
    kept = local.retain([{"content": "I live in Porto."}, {"content": "I work at Halden."}])
    ids = [record.id for record in (*kept.messages, *kept.facts)]
    statuses = set()
    with listening(create_app(local, Policy(admin_token=ADMIN))) as url:
        operations = [each.ok() for each in schemathesis.openapi.from_url(f"{url}/openapi.json").get_all_operations()]
        # Those that erase go last, so that the others meet records.
        for operation in sorted(operations, key=lambda operation: operation.method == "delete"):
            cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

            @settings(
                max_examples=EXAMPLES,
                derandomize=True,
                deadline=None,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(cases, st.sampled_from([None, *ids]))
            def call(case, id):
                if id and "id" in (case.path_parameters or {}):
                    case.path_parameters["id"] = id
                    case.query = {name: value for name, value in (case.query or {}).items() if name != "scope"}
                response = case.call(headers={"Authorization": f"Bearer {ADMIN}"}, timeout=120)
                case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])
                statuses.add(response.status_code)

            call()
    assert {200, 400, 404} <= statuses
    assert local.check() == []
