package vstate;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Puts a caller's values into paths and pointers. */
final class Sources {
  private static final Pattern PLACE_OR_LITERAL =
      Pattern.compile("(?s)\\{}|\"(?:[^\"\\\\]++|\\\\.)*+\"|'(?:[^'\\\\]++|\\\\.)*+'");

  private Sources() {}

  static String path(String template, Object[] values) {
    StringBuilder path = new StringBuilder();
    Matcher found = PLACE_OR_LITERAL.matcher(template);
    int places = 0;
    while (found.find()) {
      if (found.group().equals("{}") && places++ < values.length) {
        String literal = literal(values[places - 1], template);
        found.appendReplacement(path, Matcher.quoteReplacement(literal));
      }
    }
    Arguments.require(
        places == values.length,
        "the path %s has %d {} outside quotes, for %d values",
        template,
        places,
        values.length);
    return found.appendTail(path).toString();
  }

  static String pointer(Object[] names) {
    Arguments.require(names != null && names.length > 0, "a pointer needs a name");
    StringBuilder pointer = new StringBuilder();
    for (Object name : names) {
      Arguments.require(
          name instanceof CharSequence || name instanceof Number && name.toString().matches("\\d+"),
          "a pointer takes strings and integers from 0, and not %s",
          name);
      pointer.append(Json.pointerTo(name.toString()));
    }
    return pointer.toString();
  }

  private static String literal(Object value, String template) {
    if (value instanceof CharSequence text) {
      return Json.quote(text.toString());
    } else if (value instanceof Number number) {
      return Arguments.number(number, template);
    } else if (value == null || value instanceof Boolean) {
      return String.valueOf(value);
    }
    throw new IllegalArgumentException(
        "the path %s takes strings, numbers, booleans and null, and no %s"
            .formatted(template, value.getClass().getName()));
  }
}
