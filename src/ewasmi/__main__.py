from ewasmi.cli import main

main(prog_name="ewasmi")
