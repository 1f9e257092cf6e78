package io.seqera.data.store.state;

/** Stands in for the library's class, so that VstateProvider compiles here. No jar has it. */
public record CountParams(String getKey, String getField) {
  /** Takes a hash's key and a field, joined by a slash. */
  public static CountParams of(String both) {
    String[] parts = both.split("/(?=[^/]*$)");
    return new CountParams(parts[0], parts[1]);
  }
}
