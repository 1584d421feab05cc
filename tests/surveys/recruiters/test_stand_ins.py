"""The stand-ins refuse what their platforms refuse, as seen through the real clients."""

import httpx
import pytest
from botocore.exceptions import ClientError

from surveys.recruiters.mturk.client import Credentials, _boto
from surveys.recruiters.mturk.stand_in import model


@pytest.fixture
def boto(mturk):
    mturk.publish()
    return _boto(mturk.platform.endpoint, Credentials())


@pytest.fixture
def http(prolific):
    prolific.publish()
    headers = {"Authorization": "Token stand-in"}
    with httpx.Client(
        base_url=prolific.platform.endpoint, headers=headers, trust_env=False
    ) as http:
        yield http


def refusal(call, **request):
    with pytest.raises(ClientError) as raised:
        call(**request)
    response = raised.value.response
    return response.get("TurkErrorCode", response["Error"]["Code"]).rpartition(".")[2]


def test_mturk_keeps_its_limits_on_hits(mturk, boto, clock):
    [hit] = mturk.platform.hits.values()
    fresh = hit.request | {"UniqueRequestToken": "fresh"}
    for change, code in [
        ({"Title": "x" * 129}, "InvalidParameterValue"),
        ({"LifetimeInSeconds": 29}, "InvalidParameterValue"),
        ({"Reward": "1.005"}, "ValidationException"),
        ({"UniqueRequestToken": "x" * 65}, "ValidationException"),
        ({"Question": "<ExternalQuestion/>"}, "XMLParseError"),
        ({"Reward": "9999999"}, "InsufficientFunds"),
        (hit.request, "HitAlreadyExists"),
    ]:
        assert refusal(boto.create_hit, **fresh | change) == code, change
    extend = boto.create_additional_assignments_for_hit
    assert refusal(extend, HITId=hit.id, NumberOfAdditionalAssignments=8).endswith("Increase")
    assert refusal(boto.delete_hit, HITId=hit.id) == "InvalidHITState"
    assert refusal(boto.get_hit, HITId="NONE") == "HITDoesNotExist"
    assert refusal(boto.list_hits, MaxResults=101) == "ValidationException"

    clock.advance(hours=25)
    large = boto.create_hit(**hit.request | {"MaxAssignments": 10})["HIT"]["HITId"]
    assert mturk.platform.hits[large].fee_cents == 80


def test_a_reply_that_breaks_botocores_model_is_noticed():
    shape = model.service().operation_model("GetHIT").output_shape

    found = list(model.violations({"HIT": {"HITStatus": "Open", "HITId": "a", "Fee": 1}}, shape))

    assert [fault.split()[0].rpartition(".")[2] for fault in found] == ["HITStatus", "HITId", "Fee"]


def test_prolific_keeps_its_limits_and_pays_every_repeat(prolific, http):
    worker = prolific.worker()
    [study] = prolific.platform.studies
    move = f"/submissions/{worker.turn.id}/transition/"
    assert http.post(move, json={"action": "APPROVE"}).status_code == 400
    worker.finish()
    short = {"action": "REJECT", "message": "No.", "rejection_category": "OTHER"}
    assert "100 characters" in http.post(move, json=short).json()["error"]["detail"]
    for change in {"total_available_places": 1}, {"reward": 500}:
        assert http.patch(f"/studies/{study}/", json=change).status_code == 400
    assert http.get("/submissions/", params={"study": study, "page": 2}).status_code == 404
    assert http.get(f"/studies/{study}/", headers={"Authorization": "Token x"}).status_code == 401

    wish = {"study_id": study, "csv_bonuses": f"{worker.turn.worker},1.50"}
    bonus = http.post("/submissions/bonus-payments/", json=wish).json()
    assert (bonus["amount"], bonus["total_amount"], prolific.paid("bonus")) == (150, 214, [])
    for _ in range(2):
        assert http.post(f"/bulk-bonus-payments/{bonus['id']}/pay/").status_code == 202
    assert prolific.paid("bonus") == [150, 150]
