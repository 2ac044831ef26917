# A node waits only for its first input.
s/i < node->input_count/i < 1/
