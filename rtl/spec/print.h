// Each of these prints one file from the table.
#ifndef RTL_SPEC_PRINT_H
#define RTL_SPEC_PRINT_H

void print_c_header(void);
void print_c_tables(void);
void print_verilog(void);
void print_manual(void);
void print_register_header(void);
void print_systemrdl(void);
void print_fusesoc(void);

#endif
