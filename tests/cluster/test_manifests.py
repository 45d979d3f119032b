import yaml

from tests.processes import PROJECT


def test_both_manifests_hold_one_cluster_with_a_token_and_no_open_dashboard():
    cluster, job = (
        yaml.safe_load((PROJECT / f"cluster/{name}.yaml").read_text()) for name in ("raycluster", "rayjob")
    )
    spec = cluster["spec"]
    assert job["spec"]["rayClusterSpec"] == spec
    assert spec["authOptions"] == {"mode": "token"}
    assert spec["headGroupSpec"]["serviceType"] == "ClusterIP"
    assert "enableIngress" not in spec["headGroupSpec"]
    assert f"ray=={spec['rayVersion']}" in (PROJECT / "constraints.txt").read_text().splitlines()
    assert (PROJECT / (job["spec"]["entrypoint"].split()[2].replace(".", "/") + ".py")).exists()
