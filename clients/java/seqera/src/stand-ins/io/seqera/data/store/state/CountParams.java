package io.seqera.data.store.state;

/** Stands in for the library's class, so that VstateProvider compiles here. Don't copy it. */
public record CountParams(String getKey, String getField) {}
