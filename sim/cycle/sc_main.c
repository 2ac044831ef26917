// libsystemc does not load without an sc_main, although the `cycle` back end never calls it. A platform's own takes
// this one's place.
int sc_main(int count, char *arguments[]) {
  (void)count, (void)arguments;
  return 1;
}
