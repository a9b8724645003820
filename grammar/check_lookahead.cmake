# Fails if the generated PARSER needs more than one token of look-ahead anywhere.
file(STRINGS "${PARSER}" predictions REGEX "adaptivePredict")
if(predictions)
  message(FATAL_ERROR "CuteParser.g4 is not LL(1): look for adaptivePredict in ${PARSER}")
endif()
