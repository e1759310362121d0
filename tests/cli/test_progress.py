import sherwood.progress as progress


def test_a_log_gets_an_early_estimate_that_leaves_out_the_start_up(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    with progress.progress_bar("Fitting", show=True) as update:
        for now[0], done in [(0, 40), (60, 41), (61, 42), (64, 45), (65, 46)]:
            update(done, 645)
    assert capsys.readouterr().err == "Fitting: 7%, about 10 min left\n"
