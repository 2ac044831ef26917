# The cells before and after an axis change places.
s/pad_before\[axis\] +=/pad_after[axis] +=/; t
s/pad_after\[axis\] +=/pad_before[axis] +=/
