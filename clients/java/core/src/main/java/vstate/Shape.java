package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.UUID;

/**
 * How a class could alter a number. It is the quick test that spares most payloads the comparison
 * in {@link Exact}, so where it can't tell, it says that it could.
 */
final class Shape {
  // Each number of up to this many digits survives the type.
  private static final int FLOAT_DIGITS = 6;
  private static final int DOUBLE_DIGITS = 15;
  private static final Set<Class<?>> WHOLE =
      Set.of(
          byte.class,
          Byte.class,
          short.class,
          Short.class,
          int.class,
          Integer.class,
          long.class,
          Long.class,
          BigInteger.class);
  private static final Set<Class<?>> NO_NUMBER =
      Set.of(boolean.class, Boolean.class, char.class, Character.class, String.class, UUID.class);
  private static final ClassValue<Shape> KNOWN =
      new ClassValue<>() {
        @Override
        protected Shape computeValue(Class<?> type) {
          Shape shape = new Shape();
          shape.add(type, "", new HashSet<>());
          return shape;
        }
      };

  // The names of the fields that hold whole numbers, and of those that hold fractions.
  private final Set<String> whole = new HashSet<>();
  private final Set<String> fractional = new HashSet<>();
  private int digitsKept = Integer.MAX_VALUE;
  private boolean untyped;

  static Shape of(Object value) {
    return KNOWN.get(value.getClass());
  }

  /** Whether the payload has a long number for a float, or a fraction for a whole number. */
  boolean mayAlter(byte[] json) {
    if (whole.isEmpty() && digitsKept == Integer.MAX_VALUE) {
      return false;
    }
    int nameFrom = 0;
    int nameTo = 0;
    // The last name that was found to take a short fraction. Records repeat their names.
    int fitFrom = 0;
    int fitTo = -1;
    for (int at = 0; at < json.length; at++) {
      if (json[at] == '"') {
        int from = ++at;
        while (at < json.length && json[at] != '"') {
          at += json[at] == '\\' ? 2 : 1;
        }
        if (at + 1 < json.length && (json[at + 1] == ':' || json[at + 1] <= ' ')) {
          nameFrom = from;
          nameTo = at;
        }
      } else if (json[at] >= '0' && json[at] <= '9') {
        int digits = 0;
        boolean fraction = false;
        for (; at < json.length && json[at] > ' ' && json[at] != ',' && json[at] != '}'; at++) {
          boolean exponent = json[at] == 'e' || json[at] == 'E';
          fraction |= exponent || json[at] == '.';
          // An exponent may be out of range.
          digits += exponent ? DOUBLE_DIGITS - 2 : json[at] >= '0' && json[at] <= '9' ? 1 : 0;
        }
        boolean isLong = digits > digitsKept;
        if (!isLong
            && (!fraction
                || whole.isEmpty()
                || fitTo >= 0 && Arrays.equals(json, fitFrom, fitTo, json, nameFrom, nameTo))) {
          continue;
        } else if (!fits(new String(json, nameFrom, nameTo - nameFrom, UTF_8), fraction, digits)) {
          return true;
        } else if (fraction) {
          fitFrom = nameFrom;
          fitTo = nameTo;
        }
      }
    }
    return false;
  }

  private boolean fits(String member, boolean fraction, int digits) {
    String name = plain(member);
    if (fraction) {
      return digits <= digitsKept && fractional.contains(name) && !whole.contains(name);
    }
    return !untyped && whole.contains(name) && !fractional.contains(name);
  }

  private void add(Type type, String name, Set<Class<?>> seen) {
    if (type instanceof ParameterizedType generic && isOfJava((Class<?>) generic.getRawType())) {
      List.of(generic.getActualTypeArguments()).forEach(argument -> add(argument, name, seen));
    } else if (type instanceof ParameterizedType generic) {
      add(generic.getRawType(), name, seen);
    } else if (!(type instanceof Class<?> known)) {
      addUntyped();
    } else if (known.isArray()) {
      add(known.getComponentType(), name, seen);
    } else if (WHOLE.contains(known)) {
      whole.add(name);
    } else if (known == BigDecimal.class) {
      fractional.add(name);
    } else if (known == float.class || known == Float.class) {
      addFloat(name, FLOAT_DIGITS);
    } else if (known == double.class || known == Double.class) {
      addFloat(name, DOUBLE_DIGITS);
    } else if (!NO_NUMBER.contains(known) && !known.isEnum() && seen.add(known)) {
      addFields(known, seen);
    }
  }

  private void addFields(Class<?> type, Set<Class<?>> seen) {
    if (isOfJava(type) || Modifier.isAbstract(type.getModifiers())) {
      if (!type.getPackageName().equals("java.time")) {
        addUntyped();
      }
      return;
    }
    for (Class<?> at = type; at != Object.class && at != Record.class; at = at.getSuperclass()) {
      if (isOfJava(at)) {
        addUntyped();
        return;
      }
      for (Field field : at.getDeclaredFields()) {
        if (!Modifier.isStatic(field.getModifiers())) {
          add(field.getGenericType(), plain(field.getName()), seen);
        }
      }
    }
  }

  private void addFloat(String name, int digits) {
    fractional.add(name);
    digitsKept = Math.min(digitsKept, digits);
  }

  private void addUntyped() {
    untyped = true;
    digitsKept = Math.min(digitsKept, DOUBLE_DIGITS);
  }

  private static boolean isOfJava(Class<?> type) {
    return type.getName().startsWith("java.");
  }

  /** A name without the differences between the usual naming styles. */
  private static String plain(String name) {
    return name.replace("_", "").toLowerCase(Locale.ROOT);
  }
}
