"""Started by `run`, in a throwaway home, with the number of seeds."""

import json
import sys

from benchmarks.payouts.trial import main

print(json.dumps(main(int(sys.argv[1]))))
