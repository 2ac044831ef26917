# Lists the SRAM macros in Verilator's XML of the elaborated core, whose paths leave out generate scopes.

function attribute(name,    text) {
  text = $0
  sub(".* " name "=\"", "", text)
  sub(/".*/, "", text)
  return text
}

function hexadecimal(text,    i, value) {
  sub(/.*h/, "", text)
  for (i = 1; i <= length(text); i++) value = 16 * value + index("0123456789abcdef", substr(text, i, 1)) - 1
  return value
}

/<cell / && attribute("submodname") ~ /^weft_sram/ {
  place = attribute("hier")
  if (!copies[place, attribute("submodname")]++) {
    instance[++count] = place
    module_of[count] = attribute("submodname")
  }
}
/<module / { module = attribute("name") }
/<var .*param="true"/ { parameter = attribute("name") }
/<const / && parameter != "" { setting[module, parameter] = hexadecimal(attribute("name")); parameter = "" }

END {
  print "instance,copies,words,bits,write_lanes"
  for (i = 1; i <= count; i++) {
    module = module_of[i]
    print instance[i] "," copies[instance[i], module] "," \
        setting[module, "WORDS"] "," setting[module, "WIDTH"] "," setting[module, "LANES"]
  }
  exit count == 0
}
