def test_model_info_lists_columns(run_fmcore):
    assert "t: design, [1, 3]" in run_fmcore("info seir").stdout


def test_installation_info_lists_backends(run_fmcore):
    assert "cpu: ready" in run_fmcore("info").stdout
