# Both tables of an add get the first operand's scale.
s/numerics_tflite_add_term(node, operand,/numerics_tflite_add_term(node, 0,/
