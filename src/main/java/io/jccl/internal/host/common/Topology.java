package io.jccl.internal.host.common;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Which of a communicator's ranks share a machine. Machines are numbered by their lowest rank, which is their leader,
 * and ranks may be spread over them in any order.
 */
public final class Topology {
    public final int rank;
    public final int size;
    public final int machine;
    public final int localRank;

    private final int[][] ranksOn;
    private final int[] machineOf;
    private final int[] localRankOf;

    /** Takes, for each rank, a label that is equal where ranks share a machine. */
    public Topology(int[] labels, int rank) {
        Map<Integer, List<Integer>> byLabel = new LinkedHashMap<>();
        for (int peer = 0; peer < labels.length; peer++) {
            byLabel.computeIfAbsent(labels[peer], label -> new ArrayList<>()).add(peer);
        }
        this.rank = rank;
        size = labels.length;
        ranksOn = new int[byLabel.size()][];
        machineOf = new int[size];
        localRankOf = new int[size];
        int next = 0;
        for (List<Integer> peers : byLabel.values()) {
            ranksOn[next] = new int[peers.size()];
            for (int local = 0; local < peers.size(); local++) {
                ranksOn[next][local] = peers.get(local);
                machineOf[peers.get(local)] = next;
                localRankOf[peers.get(local)] = local;
            }
            next++;
        }
        machine = machineOf[rank];
        localRank = localRankOf[rank];
    }

    public int machines() {
        return ranksOn.length;
    }

    public int ranksOn(int someMachine) {
        return ranksOn[someMachine].length;
    }

    public int rankAt(int someMachine, int local) {
        return ranksOn[someMachine][local];
    }

    public int localSize() {
        return ranksOn(machine);
    }

    /** The rank of one of this machine's. */
    public int neighbour(int local) {
        return rankAt(machine, local);
    }

    public int machineOf(int peer) {
        return machineOf[peer];
    }

    public int localRankOf(int peer) {
        return localRankOf[peer];
    }

    public boolean isLeader() {
        return localRank == 0;
    }
}
