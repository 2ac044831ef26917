// Which of the bugs of planted_bugs.sed is live: the plusarg +bug=N, or none.
package planted;
  function automatic integer from_plusarg();
    if ($value$plusargs("bug=%d", from_plusarg) == 0) from_plusarg = 0;
  endfunction

  integer bug = from_plusarg();
endpackage
