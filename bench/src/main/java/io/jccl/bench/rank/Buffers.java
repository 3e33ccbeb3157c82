package io.jccl.bench.rank;

/** Where a Java contender keeps its data. */
public enum Buffers {
    ALLOCATED("allocated"),
    ARRAY("float[]"),
    DIRECT("direct");

    private final String label;

    Buffers(String label) {
        this.label = label;
    }

    public String label() {
        return label;
    }
}
