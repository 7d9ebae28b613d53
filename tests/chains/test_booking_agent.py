import pytest

from chains.booking_agent import main


@pytest.mark.slow
def test_the_booking_stands_until_the_customer_says_yes(capsys):
    main()
    printed = capsys.readouterr().out.splitlines()
    states = [line for line in printed if line.startswith("bookings")]
    assert states == ["bookings: {'B12': '3 June'}"] * 2 + ["bookings: {}"]
    assert sum("guard: retry cancel_booking" in line for line in printed) == 2
