import fatinspect


def test_the_release_runs_on_the_gpus_we_support() -> None:
    gpus = ["A100", fatinspect.Device("H100", driver="550")]
    fatinspect.check("dist", gpus=gpus, archs="8.0 9.0+PTX").assert_passed()
