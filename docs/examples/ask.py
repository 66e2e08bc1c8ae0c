import fatinspect

for gpu in ("T4", "A100", "H100"):
    answer = fatinspect.ask("app", gpu)
    print(gpu, answer.works, "-", answer.why)
