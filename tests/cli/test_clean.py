from support.credentials import api_key


def test_clean_reports_and_acts_only_when_told(engrain, db, monkeypatch):
    with monkeypatch.context() as lenient:
        lenient.setenv("ENGRAIN_REDACT_SECRETS", "false")
        lenient.setenv("ENGRAIN_QUARANTINE_THRESHOLD", "2")
        engrain("remember", f"CI uses {api_key()}")
        engrain("remember", "\x1b[2Jbuilt 3 targets")
    report = engrain("clean").stdout
    assert report.index("High severity") < report.index("terminal noise") < report.index("Nothing was changed")
    assert api_key() not in report
    assert "\x1b" not in report
    assert api_key().encode() in db.read_bytes()

    assert engrain.json("clean", "--yes")["applied"]
    assert api_key().encode() not in db.read_bytes()
    assert engrain.texts("records") == ["CI uses [redacted: api key]"]
    assert "nothing to clean" in engrain("clean").stdout


def test_remember_says_when_it_quarantines(engrain):
    assert engrain("remember", "foo bar baz").stdout.startswith("Quarantined (placeholder)")
