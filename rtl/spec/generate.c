// Prints weft.def in one of the forms that the project needs.
#include <stdio.h>
#include <string.h>

#include "rtl/spec/print.h"
#include "rtl/spec/table.h"

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*print)(void);
  } outputs[] = {{"header", print_c_header}, {"tables", print_c_tables},           {"verilog", print_verilog},
                 {"manual", print_manual},   {"registers", print_register_header}, {"systemrdl", print_systemrdl},
                 {"fusesoc", print_fusesoc}};
  table_lay_out();
  for (size_t i = 0; argc == 2 && i < sizeof outputs / sizeof *outputs; i++) {
    if (strcmp(argv[1], outputs[i].name) != 0) continue;
    outputs[i].print();
    return fflush(stdout) != 0;
  }
  fputs("usage: generate header|tables|verilog|manual|registers|systemrdl|fusesoc\n", stderr);
  return 2;
}
