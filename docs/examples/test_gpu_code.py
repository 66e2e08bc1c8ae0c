import fatinspect


def test_the_release_runs_on_the_gpus_we_support() -> None:
    h100 = fatinspect.Device("H100", driver="550")
    fatinspect.check("dist", gpus=["A100", h100], archs="8.0 9.0+PTX").assert_passed()
