# The constant is taken for the first operand, whichever it is.
s/add.inputs = (int\[\]){0, 1}/add.inputs = (int[]){1 - varying, varying}/
