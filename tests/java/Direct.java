import com.azure.cosmos.CosmosClient;
import com.azure.cosmos.CosmosException;
import com.azure.cosmos.models.PartitionKey;

/** Reads an item in Direct mode, the SDK's default, and prints the refusal. */
public final class Direct {
    private Direct() {}

    public static void main(String[] arguments) {
        try (CosmosClient client = Clients.builder().directMode().buildClient()) {
            client.getDatabase(arguments[0])
                .getContainer(arguments[1])
                .readItem("a", new PartitionKey("a"), Object.class);
        } catch (CosmosException refusal) {
            System.out.println(refusal.getStatusCode() + " " + refusal.getShortMessage());
        }
    }
}
