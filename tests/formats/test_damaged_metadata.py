import json

import pytest

import netstore


def test_hif_metadata_that_lists_a_missing_member_attribute_is_refused(tmp_path):
    netstore.write(netstore.Interactions.from_lists(["ab", "bc"], time=[1, 2]), file := tmp_path / "x.hif")
    document = json.loads(file.read_text())
    document["metadata"]["netstore"]["member_attributes"] = ["role"]
    file.write_text(json.dumps(document))
    with pytest.raises(netstore.InputError, match="member attribute 'role'"):
        netstore.read(file)
