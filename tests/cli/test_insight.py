def test_profile_prints_a_block_or_nothing(engrain):
    assert engrain("profile").stdout == ""
    engrain("remember", "Always answer in \x1b[31mPortuguese", "--kind", "instruction")
    shown = engrain("profile").stdout
    assert "Portuguese" in shown
    assert "\x1b" not in shown
    assert engrain.json("profile", "--max-tokens", 5) == {"text": "", "records": [], "tokens": 0}


def test_reflect_shows_patterns_and_goals(engrain):
    for day in (1, 2, 3):
        engrain("retain", f"Please rotate the staging certificates, round {day}", "--at", f"2025-08-0{day}")
    engrain("remember", "Write the thesis", "--kind", "goal")
    shown = engrain("reflect").stdout
    assert "3 times, 2025-08-01 to 2025-08-03" in shown
    assert "Write the thesis" in shown
    assert len(engrain.json("reflect")["skills"][0]["sources"]) == 3
