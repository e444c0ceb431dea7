"""Drives jinn from Python through the machine protocol.

Build the CLI first, with `go build ./examples/jinn`. Then, in a workspace:

    python3 host.py /path/to/jinn "Make the tests pass." --provider deepseek --check "pytest"
"""
import json
import subprocess
import sys


def jinn(program, *args, text=""):
    """Runs one command. Its stdout is one JSON object, whatever went wrong."""
    done = subprocess.run([program, *args, "--json"], input=text, stdout=subprocess.PIPE, encoding="utf-8")
    return json.loads(done.stdout)


def main(program, text, *flags):
    out = jinn(program, "run", "--stdin", *flags, text=text)
    for _ in range(3):
        if out["reason"] != "max_steps_reached":
            break
        out = jinn(program, "resume", out["sessionId"], *flags)
    print(f"{out['reason']} (verified: {out['verified']}): {out['result']}")
    return 0 if out["ok"] else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
