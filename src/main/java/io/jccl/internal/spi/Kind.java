package io.jccl.internal.spi;

/** The calls that a back end runs. */
public enum Kind {
    ALL_REDUCE("allReduce"),
    BROADCAST("broadcast"),
    BARRIER("barrier"),
    REDUCE("reduce"),
    ALL_GATHER("allGather"),
    REDUCE_SCATTER("reduceScatter"),
    ALL_TO_ALL("allToAll"),
    ALL_TO_ALL_V("allToAll"),
    GATHER("gather"),
    SCATTER("scatter"),
    SEND("send"),
    RECV("recv"),
    /** This and {@link #SPLIT} build a communicator. They are watched like collectives, but no back end runs them. */
    INIT("init"),
    SPLIT("split");

    private final String method;

    Kind(String method) {
        this.method = method;
    }

    /** The name that the program called it by. */
    public String method() {
        return method;
    }

    public boolean isCollective() {
        return this != SEND && this != RECV;
    }

    public boolean reduces() {
        return this == ALL_REDUCE || this == REDUCE || this == REDUCE_SCATTER;
    }

    public boolean hasRoot() {
        return this == BROADCAST || this == REDUCE || this == GATHER || this == SCATTER;
    }

    /** Whether {@link Call#forEachTransfer} describes it. */
    public boolean isTransfers() {
        return this == SEND
                || this == RECV
                || this == GATHER
                || this == SCATTER
                || this == ALL_TO_ALL
                || this == ALL_TO_ALL_V;
    }
}
