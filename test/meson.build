# Each folder is one suite.
