def test_bad_usage_exits_2(lutra):
    lutra.refuses("no-such-command", saying=["--help"])
