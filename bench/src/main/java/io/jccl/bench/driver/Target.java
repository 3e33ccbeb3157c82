package io.jccl.bench.driver;

/** The bound that a figure's median should keep. */
record Target(Side side, double bound) {
    enum Side {
        AT_LEAST,
        AT_MOST,
        NONE
    }

    /** For a figure that is only reported. */
    static final Target NONE = new Target(Side.NONE, 0);

    static Target atLeast(double bound) {
        return new Target(Side.AT_LEAST, bound);
    }

    static Target atMost(double bound) {
        return new Target(Side.AT_MOST, bound);
    }

    boolean exists() {
        return side != Side.NONE;
    }

    boolean isMetBy(double figure) {
        return side == Side.AT_LEAST ? figure >= bound : side == Side.AT_MOST && figure <= bound;
    }
}
