from icem_guard.cli import main

main()
