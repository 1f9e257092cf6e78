package io.seqera.data.store.state;

/** Stands in for the library's class, so that VstateProvider compiles here. No jar has it. */
public record CountResult<V>(Boolean getSucceed, V getValue, Integer getCount) {}
