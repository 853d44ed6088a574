import com.azure.cosmos.CosmosClientBuilder;

final class Clients {
    private Clients() {}

    /** A gateway-mode client of the server that the environment names. */
    static CosmosClientBuilder builder() {
        // Otherwise the SDK asks the cloud's metadata address which machine it is on.
        System.setProperty("COSMOS.DISABLE_IMDS_ACCESS", "true");
        return new CosmosClientBuilder()
            .endpoint(System.getenv("COSMOS_ENDPOINT"))
            .key(System.getenv("COSMOS_KEY"))
            .contentResponseOnWriteEnabled(true)
            .gatewayMode();
    }
}
