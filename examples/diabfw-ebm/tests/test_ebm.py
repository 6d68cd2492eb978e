from diabfw_kit.conformance import assert_conforms


def test_it_conforms():
    assert_conforms("classifier", "ebm", outer_bags=1)
