name: empty
summary: A charm on ops that does nothing
description: The least that a hook in Python costs, for "make bench".
