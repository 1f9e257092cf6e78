package vstate;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.regex.Pattern;

/** The little JSON that the stores need, since their codecs are the caller's. */
final class Json {
  // A brace alone doesn't tell: an index often holds a key that begins with a hash tag.
  static final Pattern OBJECT = Pattern.compile("\\uFEFF?\\s*\\{\\s*[\"}]");

  private Json() {}

  /** The text of a member that is no object and no array. Names in its pointer are as spelled. */
  record Leaf(String at, String text, boolean inArray) {
    boolean isNumber() {
      return text.charAt(0) == '-' || Character.isDigit(text.charAt(0));
    }
  }

  /** An object or an array that is being read, and the member that comes next in it. */
  private static final class Open {
    String at;
    boolean inArray;
    int index;
    String name;
  }

  /** With no more escapes than it needs, as in every package. */
  static String quote(String string) {
    StringBuilder json = new StringBuilder("\"");
    for (char next : string.toCharArray()) {
      int shortForm = "\"\\\b\f\n\r\t".indexOf(next);
      if (shortForm >= 0) {
        json.append('\\').append("\"\\bfnrt".charAt(shortForm));
      } else {
        json.append(next < ' ' ? escape(next) : String.valueOf(next));
      }
    }
    return escapeLoneSurrogates(json.append('"').toString());
  }

  /** UTF-8 can't hold half of a surrogate pair, but a JSON escape can. */
  static String escapeLoneSurrogates(String json) {
    StringBuilder escaped = new StringBuilder();
    int from = 0;
    for (int at; (at = loneSurrogate(json, from)) >= 0; from = at + 1) {
      escaped.append(json, from, at).append(escape(json.charAt(at)));
    }
    return from == 0 ? json : escaped.append(json, from, json.length()).toString();
  }

  /** The place of the first one from there on, or -1. */
  static int loneSurrogate(String text, int from) {
    for (int at = from; at < text.length(); at++) {
      if (Character.isSurrogate(text.charAt(at))) {
        if (Character.isBmpCodePoint(text.codePointAt(at))) {
          return at;
        }
        at++;
      }
    }
    return -1;
  }

  static String pointerTo(String name) {
    return "/" + name.replace("~", "~0").replace("/", "~1");
  }

  /** Takes any text, and makes the best of what isn't JSON. */
  static List<Leaf> leaves(String json) {
    List<Leaf> leaves = new ArrayList<>();
    Deque<Open> open = new ArrayDeque<>();
    for (int from = 0, to; from < json.length(); from = to) {
      to = endOfToken(json, from);
      char first = json.charAt(from);
      Open in = open.peek();
      if (first == '}' || first == ']') {
        open.poll();
      } else if (first <= ' ' || first == ',' || first == ':') {
        continue;
      } else if (in != null && in.index < 0 && in.name == null) {
        in.name = json.substring(from, to).replaceAll("^\"|\"$", "");
      } else {
        String at = in == null ? "" : in.at + pointerTo(in.index < 0 ? in.name : "" + in.index++);
        boolean inArray = in != null && in.inArray;
        if (in != null) {
          in.name = null;
        }
        if (first == '{' || first == '[') {
          Open inner = new Open();
          inner.at = at;
          inner.inArray = inArray || first == '[';
          inner.index = first == '[' ? 0 : -1;
          open.push(inner);
        } else {
          leaves.add(new Leaf(at, json.substring(from, to), inArray));
        }
      }
    }
    return leaves;
  }

  /** The text of each element of an array, which must be valid. */
  static List<String> elements(String array) {
    List<String> elements = new ArrayList<>();
    for (int at = 1, from = 1, depth = 0; at < array.length(); at = endOfToken(array, at)) {
      char next = array.charAt(at);
      if (depth == 0 && (next == ',' || next == ']')) {
        elements.add(array.substring(from, at).strip());
        from = at + 1;
      } else if (next == '{' || next == '[') {
        depth++;
      } else if (next == '}' || next == ']') {
        depth--;
      }
    }
    return elements.equals(List.of("")) ? List.of() : elements;
  }

  private static int endOfToken(String json, int from) {
    int at = from + 1;
    if (json.charAt(from) == '"') {
      while (at < json.length() && json.charAt(at) != '"') {
        at += json.charAt(at) == '\\' ? 2 : 1;
      }
      return Math.min(at + 1, json.length());
    }
    while (isBare(json.charAt(from)) && at < json.length() && isBare(json.charAt(at))) {
      at++;
    }
    return at;
  }

  private static boolean isBare(char next) {
    return next > ' ' && "{}[],:\"".indexOf(next) < 0;
  }

  private static String escape(char unit) {
    return "\\u%04x".formatted((int) unit);
  }
}
